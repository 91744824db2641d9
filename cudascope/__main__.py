"""The `cudascope` program."""

import gc

from cudascope.cli import main


def run() -> None:
    """Nearly all that a scan builds lives until the end, so collecting it only costs seconds."""
    gc.disable()
    try:
        main(prog_name="cudascope")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
