import subprocess

COMMIT = "git -c user.name=Tester -c user.email=tester@example.invalid commit -qm"


def shell(directory, command):
    return subprocess.run(command, shell=True, cwd=directory, check=True, capture_output=True, text=True).stdout.strip()


def make_repository(directory):
    directory.mkdir()
    shell(directory, f"git init -qb main && mkdir app && echo one > app/notes && git add . && {COMMIT} Start")
    return directory
