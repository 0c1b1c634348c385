import sys

from recgrid.cli import main

sys.exit(main())
