"""Installs one conda package. It runs as a separate process, so that the solver's memory is freed afterwards."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import rattler

from paperclip.stack.processes import print_status


async def install(channel: str, spec: str, prefix: Path) -> None:
    downloads = prefix / ".downloads"
    records = await rattler.solve(
        [channel],
        [spec],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    megabytes = sum(record.size or 0 for record in records) / 1e6
    print_status(f"  downloading {len(records)} packages, {megabytes:.0f} MB")
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=sys.stderr.isatty())
    shutil.rmtree(downloads)


def main(channel: str, spec: str, prefix: str) -> int:
    try:
        asyncio.run(install(channel, spec, Path(prefix)))
    except Exception as error:  # rattler's errors share no base class
        print(" ".join(str(error).rpartition("Caused by:")[2].split()), flush=True)
        return 1
    return 0


if __name__ == "__main__":
    # Exit without finalising the interpreter, because rattler's native threads may still be running.
    os._exit(main(*sys.argv[1:]))
