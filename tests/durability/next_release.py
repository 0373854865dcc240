"""The command line of a later release, which has one more migration. Run as a script.

KILL_AT names a step of the upgrade at which the process kills itself. With `-` for the folder of
scripts, it is this release.
"""

import os
import shutil
import signal
import sys
from pathlib import Path

from sqlalchemy import Column, String, Table

from alstab.cli.main import main
from alstab.schema.tables import metadata
from alstab.storage import catalog, migrate

REVISION = f"""
from alembic import op

revision, down_revision = "trial", "{catalog.REVISIONS[-1]}"

def upgrade():
    op.execute("alter table stored_units add column machine varchar default 'unknown'")
    op.execute("create table stored_notes as select name as note from stored_studies")
"""


def reached(step):
    if os.environ.get("KILL_AT") == step:
        os.kill(os.getpid(), signal.SIGKILL)


def with_step(function, before, after):
    def stepping(*arguments):
        reached(before)
        result = function(*arguments)
        reached(after)
        return result

    return stepping


if __name__ == "__main__":
    if (scripts := Path(sys.argv.pop(1))).name != "-":
        migrate.SCRIPTS = shutil.copytree(migrate.SCRIPTS, scripts, dirs_exist_ok=True)
        (scripts / "versions" / "trial.py").write_text(REVISION)
        catalog.REVISIONS.append("trial")
        Table("stored_notes", metadata, Column("note", String))
    Path.replace = with_step(Path.replace, "backup", "")
    catalog.install_definitions = with_step(catalog.install_definitions, "revision", "views")
    migrate.migrate = with_step(migrate.migrate, "", "committed")
    main()
