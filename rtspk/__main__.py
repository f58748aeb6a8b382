"""The `rtspk` command."""

import os


def main() -> None:
    # Before NumPy loads: idle BLAS threads spin, and would cost more than the engine does.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from rtspk.cli.app import run

    run()


if __name__ == "__main__":
    main()
