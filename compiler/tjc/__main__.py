import sys

from tjc.cli.main import main

sys.exit(main())
