import sys

from quake_bringup.cli import main

sys.exit(main())
