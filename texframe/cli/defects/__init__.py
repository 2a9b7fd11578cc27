"""``texframe defects``."""

import typer

from texframe.cli.defects.find import find
from texframe.cli.defects.learn import learn

app = typer.Typer(help="Learn from good images alone, and find defects in others.", no_args_is_help=True)
app.command()(learn)
app.command()(find)
