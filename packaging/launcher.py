"""Where the installed program starts."""

from subspace_gui.__main__ import main

main()
