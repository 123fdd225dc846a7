# The Node runtime. install.sh then puts the suite's packages in /node_modules, which Node finds from any folder.
ARG BASE
FROM ${BASE}
ENV PATH=/node_modules/.bin:${PATH} NPM_CONFIG_UPDATE_NOTIFIER=false
