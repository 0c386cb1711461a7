version: 1
arm: slider-painter
canvas: {shape: cylinder, radius: 12}
