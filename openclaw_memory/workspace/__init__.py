"""An agent's workspace as its operator meets it: the starter files, and the doctor."""
