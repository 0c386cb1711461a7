# A set-up with every default, for programs that carry none. Use it with: --setup lab.yaml
version: 1
arm: painter            # or an arm file. Lengths are in any one unit
start: home
tick: 0.05 s
time_limit: 3600 s      # simulated
dynamics: false         # true needs masses; `payload` is then a load at the tool
canvas:
  size: [20, 10]
  position: [30, 10]    # the corner with the least x and y
  offset: -2            # its z
  resolution: 20        # pixels a unit
  shape: flat           # or cylinder or dome, with a radius
gun:
  flow: 7
  height: medium
  width: medium
  sizes: [0.35, 0.55, 0.75]   # small, medium and large, at the stand-off
  stand_off: 2
  strength: 1           # multiplies the paint of every flow
  direction: -z         # the tool's axis along which it sprays
