# The bundled seven-axis arm, with a ball at its tool.
version: 1
from: seven-axis
tool: {radius: 8 mm}
