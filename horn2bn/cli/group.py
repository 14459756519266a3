"""What every command shares: how it takes its options, and how it ends."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import click

import horn2bn as library
from horn2bn.cli import interrupts
from horn2bn.cli.terminal import escape_controls, print_to_stderr


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Click would keep only the last value of a repeated option."""
        _, _, occurrences = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(occurrences).items():
            if (
                count > 1
                and isinstance(option, click.Option)
                and not (option.multiple or option.is_flag)
            ):
                raise click.UsageError(f"{' / '.join(option.opts)} may be given only once", ctx)
        return super().parse_args(ctx, args)


class Commands(click.Group):
    command_class = _Command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _translate_errors(ctx):  # --help and --version write here.
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        with _translate_errors(ctx):
            super().invoke(ctx)
            sys.stdout.flush()


@contextmanager
def _translate_errors(ctx: click.Context) -> Iterator[None]:
    """Turns the library's errors into messages and exit statuses."""
    try:
        yield
    except library.Error as error:
        print_to_stderr(f"error: {error}")
        ctx.exit(3 if isinstance(error, library.BudgetError | library.EstimateError) else 1)
    except click.UsageError as error:
        if (message := error.format_message()) == escape_controls(message):
            raise
        raise click.UsageError(escape_controls(message), error.ctx) from None
    except MemoryError:
        print_to_stderr("error: out of memory; lower --memory to what this machine has free")
        ctx.exit(3)
    except KeyboardInterrupt:
        interrupts.exit_with_signal()
    except BrokenPipeError:
        raise  # Click ends quietly.
    except OSError as error:
        print_to_stderr(f"error: cannot write the output: {error.strerror}")
        sys.stdout = sys.stderr  # What is left unwritten would fail again at exit.
        ctx.exit(1)
