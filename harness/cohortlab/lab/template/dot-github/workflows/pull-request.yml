name: Pull request

on: pull_request

concurrency:
  group: pull-request-${{ github.ref }}
  cancel-in-progress: true

permissions:
  contents: read

jobs:
  evals:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.14"
      - name: Install cohortlab
        env:
          SOURCE: ${{ vars.COHORTLAB_SOURCE }}
        run: |
          if [ -d harness/cohortlab ]; then SOURCE=.; fi
          pip install "${SOURCE:?Set the repository variable COHORTLAB_SOURCE to a git URL or a wheel of cohortlab.}"
          pip install 'cohortlab[azure,bedrock,vertex]' # the extras of what is now installed

      - name: Prove the graders
        run: cohortlab canary

      - name: Run the affected evals
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          CURSOR_API_KEY: ${{ secrets.CURSOR_API_KEY }}
          ACCOUNTS: ${{ secrets.COHORTLAB_ENV }} # the lines of a .env, for any other account
          BUDGET: ${{ vars.COHORTLAB_PR_BUDGET || '5' }}
        run: |
          printf '\n%s\n' "$ACCOUNTS" >>.env
          found=$(cohortlab affected "origin/$GITHUB_BASE_REF" --json)
          evals=$(jq --raw-output '.evals | join(",")' <<<"$found")
          against=$(jq --raw-output '.against // empty' <<<"$found")
          if [ -z "$evals" ]; then
            echo "::notice::This change reaches no eval."
          elif [ -z "$ANTHROPIC_API_KEY$OPENAI_API_KEY$GEMINI_API_KEY$CURSOR_API_KEY$ACCOUNTS" ]; then
            echo "::notice::There is no key here, as on a fork, so only the canary ran. No model was measured."
          else
            if [ -z "$against" ]; then echo "::notice::No committed run has these evals, so no drop can be seen."; fi
            cohortlab run --eval "$evals" --budget "$BUDGET" ${against:+--against "$against"} \
              --summary "$GITHUB_STEP_SUMMARY"
          fi
