"""The OpenClaw plugin, with what installs it and what checks it.

The command line may use the names below, and nothing else of this package.
"""

from openclaw_memory_adapters.openclaw.checks import check as check
from openclaw_memory_adapters.openclaw.checks import check_installed as check_installed
from openclaw_memory_adapters.openclaw.install import Plan as Plan
from openclaw_memory_adapters.openclaw.install import plan_install as plan_install
from openclaw_memory_adapters.openclaw.install import plan_uninstall as plan_uninstall
