"""taurho adapts someone else's regression model to a few new measurements."""

import os

# onnxruntime reports usage to its maker unless this is set before it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
