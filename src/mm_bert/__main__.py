"""`python -m mm_bert`, which is what `accelerate launch -m mm_bert` runs."""

import sys

from .cli.main import main

sys.exit(main(owns_process=True))
