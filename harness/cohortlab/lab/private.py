"""What a suite may declare of an SDK that is not public: where its packages come from, and its backend."""

from typing import Self

from pydantic import Field, model_validator

from cohortlab.lab.fields import GitRef, GitUrl, Model, Secret, Url, key


class PackageSource(Model):
    """A `path`, a `git` repository or an `index`. Each run reads it afresh, whatever the cohort's date."""

    path: str = key(".", "A folder, a wheel or a tarball: relative to the suite's folder, or a folder inside `git`.")
    git: GitUrl | None = key(None, "A repository's URL or folder. git runs on the host, with your own logins.")
    ref: GitRef = key("HEAD", "A branch, a tag or a commit of `git`.")
    build: str | None = key(None, "A shell command that prepares a folder for packing, in place of the usual steps.")
    index: Url | None = key(None, "A Python index that has its wheels, or an npm registry.")
    username: str | None = key(None, "For `index`; it may be `${NAME}`. Without one, the password is sent as a token.")
    password: Secret | None = key(None, "For `index`, as `${NAME}`, which comes from the shell or `.env`.")

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        allowed = (
            {"index", "username", "password"} if self.index else {"path", "build", *["git", "ref"] * bool(self.git)}
        )
        if self.model_fields_set - allowed or not self.model_fields_set & {"path", "git", "index"}:
            raise ValueError("give a `path`, a `git` URL with its `ref`, or an `index` with its `password`")
        return self


class UpstreamApi(Model):
    """An HTTP API that the agent and the grader reach through the gateway."""

    url: Url = Field(description="Its address, as the host reaches it. A request's path is added to it.")
    port: int = Field(description="Where it is on the trial's loopback, as plain HTTP.", ge=1024, le=32767)
    headers: dict[str, str] = key({}, "Added outside the container. `${NAME}` comes from the shell or `.env`.")
