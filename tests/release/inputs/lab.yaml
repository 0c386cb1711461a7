version: 1
arm: two-link-flat
start: [0.2, 1.2]
tick: 20 ms
time_limit: 30 s
dynamics: true
payload: 0.1 kg
canvas:
  size: [0.4, 0.4]
  position: [0.1, 0.2]
  offset: -0.1
  resolution: 100
  shape: cylinder
  radius: 2
  axis: x
gun: {flow: 0.01, height: large, width: small, sizes: [0.02, 0.03, 0.04], stand_off: 0.1}
