"""A git checkout in memory. Each method changes it, and returns the command that would do so."""

from projects import Project

Code = dict[str, dict[str, int]]
"""Each module's settings. A value is replaced, never changed in place, so copies can share it."""


class Checkout:
    def __init__(self, project: Project) -> None:
        self.runner = project.runner
        self.code: Code = {module.name: module.settings for module in project.modules}
        self.commits = [self.code]
        self.stashes: list[tuple[Code, Code]] = []
        """For each stash, the commit that it was made on and the files that it changed."""
        self.backups: Code = {}

    @property
    def changes(self) -> Code:
        return {name: file for name, file in self.code.items() if file != self.commits[-1][name]}

    @property
    def can_pop(self) -> bool:
        """Whether the last stash applies without a merge."""
        if not self.stashes:
            return False
        base, files = self.stashes[-1]
        return all(self.code[name] == self.commits[-1][name] == base[name] for name in files)

    def path(self, module: str) -> str:
        return self.runner.path.format(module=module)

    def show(self) -> tuple[str, str]:
        """A command that prints every file, and its output."""
        command = "head " + " ".join(map(self.path, self.code))
        return command, "\n\n".join(f"==> {self.path(m)} <==\n{self._text(m)}" for m in self.code)

    def replace(self, module: str, name: str, old: int, new: int) -> str:
        """Like sed, this does nothing and says nothing when `old` is not there."""
        if self.code[module][name] == old:
            self.code = self.code | {module: self.code[module] | {name: new}}
        return f"sed -i '/{name}/s/= {old}/= {new}/' {self.path(module)}"

    def restore(self, module: str, back: int = 0) -> str:
        self.code = self.code | {module: self.commits[-1 - back][module]}
        return "git restore " + f"--source=HEAD~{back} " * bool(back) + self.path(module)

    def commit(self) -> str:
        self.commits.append(self.code)
        return "git commit -qam 'Tune limits'"

    def stash(self) -> str:
        self.stashes.append((self.commits[-1], self.changes))
        self.code = self.commits[-1]
        return "git stash -q"

    def pop(self) -> str:
        self.code = self.code | self.stashes.pop()[1]
        return "git stash pop -q"

    def back_up(self, module: str) -> str:
        self.backups[module] = self.code[module]
        return f"cp {self.path(module)} ../{module}.bak"

    def copy_back(self, module: str) -> str:
        self.code = self.code | {module: self.backups[module]}
        return f"cp ../{module}.bak {self.path(module)}"

    def _text(self, module: str) -> str:
        lines = (self.runner.line.format(name=n, value=v) for n, v in self.code[module].items())
        return self.runner.preamble.format(module=module) + "\n".join(lines)
