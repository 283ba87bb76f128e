"""The `umi` command. Each subcommand imports its stages only when it runs, so that --help is quick."""

import atexit
import gc
import io
import signal
import sys
import threading
from typing import Any

import click

from umi_tools.core.findings import UmiError
from umi_tools.runtime.storage.addresses import MIRROR, with_urls
from umi_tools.runtime.storage.mirror import mirroring

from .annotate import annotate
from .calibrate import calibrate
from .check import check
from .diff import diff
from .encoder import encoder
from .evaluate import evaluate
from .export import export
from .inspect import inspect
from .process import batch, process
from .publish import publish
from .quality import quality
from .replay import replay, view
from .report import report
from .retarget import retarget
from .review import review
from .single_clip import hands, slam, width


def _stop(*_: object) -> None:
    sys.exit("Stopped by SIGTERM. Nothing half written is left; run the command again to finish.")


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with mirroring():
                return super().invoke(ctx)
        except click.UsageError as error:
            if MIRROR not in error.message:
                raise
            raise click.UsageError(with_urls(error.format_message()), error.ctx) from error
        except UmiError as error:
            failure = click.UsageError if error.finding.code == "bad_setting" else click.ClickException
            raise failure(str(error)) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            remedy = "Check that the folder exists, may be written to and has room, and run the command again."
            raise click.ClickException(f"{error.filename or 'The output'}: {error.strerror}. {remedy}") from error


@click.group(
    cls=_Commands,
    commands=[
        process,
        inspect,
        batch,
        annotate,
        review,
        report,
        export,
        publish,
        check,
        evaluate,
        quality,
        diff,
        retarget,
        replay,
        view,
        slam,
        width,
        hands,
        calibrate,
        encoder,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="umi-robot-tools")
@click.pass_context
def main(context: click.Context) -> None:
    """Turn footage of a handheld gripper or of bare hands into robot-action episodes."""
    gc.set_threshold(700, 10, 100)  # At Python's 10, full collections are a sixth of the time of a short command.
    atexit.register(gc.freeze)  # The collections on the way out would take half a second.
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that the terminal cannot show must not end a run.
        sys.stdout.reconfigure(errors="backslashreplace")
    if threading.current_thread() is threading.main_thread():  # As an exception, a request to stop lets us tidy up.
        before = signal.signal(signal.SIGTERM, _stop)
        context.call_on_close(lambda: signal.signal(signal.SIGTERM, before))
