"""What a pair is made of."""
import dataclasses


@dataclasses.dataclass(frozen=True)
class Submission:
    tool: str  # srun takes `command` as words, sbatch as its script
    options: tuple
    command: str
    variables: tuple = ()  # each NAME=value

    def following(self, advice):
        """The same job, with a finding's options."""
        options = tuple(word for word in advice if word.startswith("-"))
        variables = tuple(word for word in advice if word not in options)
        return dataclasses.replace(self, options=self.options + options,
                                   variables=self.variables + variables)

    def __str__(self):
        command = self.command if self.tool == "srun" else f"--wrap '{self.command}'"
        return " ".join([*self.variables, self.tool, *self.options, command])


def srun(options, command, *variables):
    return Submission("srun", tuple(options.split()), command, variables)


def sbatch(options, script):
    return Submission("sbatch", tuple(options.split()), script)


@dataclasses.dataclass(frozen=True)
class Pair:
    name: str
    mistake: str
    causes: tuple  # empty where only call stacks could show the cause
    needs: tuple  # functions of inputs.py
    flawed: Submission
    repaired: Submission
    is_fatal: bool = False  # the mistake kills the job


NEEDS_STACKS = ()
