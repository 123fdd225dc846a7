"""A suite's folder."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cohortlab.errors import LabError, did_you_mean
from cohortlab.files import Tree, read_tree
from cohortlab.lab.contexts import Context, Skill, read_skill
from cohortlab.lab.evals import Eval, find_evals
from cohortlab.lab.models import ContextConfig, SuiteConfig
from cohortlab.lab.parsing import read_toml

RUNTIMES = ("python", "node")


@dataclass(frozen=True, eq=False)
class Suite:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def file(self) -> Path:
        return self.folder / "suite.toml"

    @cached_property
    def config(self) -> SuiteConfig:
        config = read_toml(self.file, SuiteConfig)
        if config.runtime not in RUNTIMES and not (self.folder / config.runtime).is_file():
            raise LabError(f"{self.file}: runtime: '{config.runtime}' is not python, node or a Dockerfile's path.")
        if "cold" in config.contexts:
            raise LabError(f"{self.file}: contexts.cold: cold is the prompt alone. Choose another name.")
        return config

    @cached_property
    def evals(self) -> list[Eval]:
        return list(find_evals(self.folder))

    @cached_property
    def shared_files(self) -> Tree:
        """What any of its graders may import or read: all but its evals, contexts, settings and docs."""
        apart = {"suite.toml", "README.md", "skills", "plugins", "mcp", *(found.id for found in self.evals)}
        return read_tree(self.folder, skip=apart)

    @cached_property
    def skills(self) -> dict[str, Skill]:
        folders = sorted((self.folder / "skills").glob("[!.]*"))
        return {folder.name: read_skill(folder) for folder in folders if folder.is_dir()}

    @cached_property
    def contexts(self) -> dict[str, Context]:
        declared = {"cold": ContextConfig()}
        if self.skills:
            declared["skill"] = ContextConfig(skills=tuple(self.skills))
        return {name: self._resolve(name, config) for name, config in (declared | self.config.contexts).items()}

    def _resolve(self, name: str, config: ContextConfig) -> Context:
        for skill in config.skills:
            if skill not in self.skills:
                raise LabError(f"{self.file}: contexts.{name}: no skill '{skill}'. {did_you_mean(skill, self.skills)}")
        return Context(name, tuple(self.skills[skill] for skill in config.skills))
