"""The clearance between an arm, with its tool and its parts, and the obstacles around it.

Internal: the other packages build on `scene` and `tracker`, and users need neither.

1. `solids` lists what moves, and `pieces` cuts the obstacles into convex pieces. `tip` picks
   out the solids that press on a surface.
2. `gjk` bounds the distance of one solid from one piece, in traced code. `penetration` gives the
   depth of an overlap, and `containment` whether a point is inside a closed mesh.
3. `travel` bounds how far a solid can stray between two poses.
4. `scene` gives exact distances, by `pair_distances`, `pose_search` and `path_search`. `tracker`
   gives bounds inside a compiled loop.
"""

__all__: list[str] = []
