"""What `import llvmlite` finds in a child of a process that has installed the drop-in."""

import sys

from dropforge.dropin import become_llvmlite

become_llvmlite(sys.modules[__name__])
