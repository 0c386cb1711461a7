version: 1
arm: two-link
move: {from: [0, 0.5], to: [0.2, 0.7], duration: 0.5 s}
controller: {type: pd, omgea: 15}
