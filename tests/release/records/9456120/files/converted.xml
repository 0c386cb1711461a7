<?xml version="1.0" encoding="utf-8"?>
<mujoco model="A stored arm">
  <compiler angle="radian" inertiafromgeom="false" />
  <option gravity="0 0 -9.8" />
  <worldbody>
    <light pos="0 0 3" dir="0 0 -1" directional="true" />
    <body pos="0 0 0.1" quat="0.9961946980917454 0 0 0.08715574274765815" name="base">
      <geom type="box" pos="0 0 -0.05" quat="0.9987502603949662 0 0 0.04997916927067833" size="0.05 0.05 0.05" />
      <body pos="0 0 0.2" quat="0.9990482215818577 0 0 0.04361938736533599" name="link1">
        <inertial pos="0 0.01 -0.05" quat="0.27059805007309845 0.6532814824381882 0.27059805007309845 -0.6532814824381882" mass="2" diaginertia="0.01 0.019 0.021" />
        <joint name="turn" type="hinge" axis="0 0 1" range="-1.5707963267948966 1.5707963267948966" armature="0.025" damping="0.3" frictionloss="0.45" />
        <geom type="cylinder" pos="0 0 -0.05" quat="0 0.7071067811865475 0.7071067811865475 0" size="0.03 0.05" />
        <body pos="0 0 0" quat="0.7071067811865475 0.7071067811865475 0 0" name="link2">
          <inertial pos="0.15 0 0" quat="1 0 0 0" mass="1.5" diaginertia="0.001 0.012 0.012" />
          <joint name="lift" type="hinge" axis="0 0 -1" range="-0.6 0.6" armature="0.02" frictionloss="0.3" />
          <geom type="capsule" pos="0.175 0 0" quat="0.7071067811865475 0 0.7071067811865475 0" size="0.02 0.125" />
          <body pos="0.3 0 0" quat="1 0 0 0" name="link3">
            <inertial pos="0 0 0" quat="1 0 0 0" mass="0.5" diaginertia="0.001 0.001 0.001" />
            <joint name="slide" type="slide" axis="0 0 1" range="0 0.35" />
            <geom type="sphere" pos="0 0 0.01" quat="1 0 0 0" size="0.03" />
            <body pos="0 0 0" quat="1 0 0 0" name="link4">
              <inertial pos="0 0 0" quat="1 0 0 0" mass="0.2" diaginertia="0.0005 0.0005 0.0005" />
              <joint name="level" type="hinge" axis="0 0 1" />
              <body pos="0.05 0 0" quat="0.9950041652780258 0 0.09983341664682815 0" name="tool">
                <body pos="0 0 0" quat="1 0 0 0" name="tool/payload">
                  <inertial pos="0 0 0" quat="1 0 0 0" mass="0.1" diaginertia="1e-13 1e-13 1e-13" />
                </body>
                <site name="tool_marker" group="3" />
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <contact>
    <exclude body1="link1" body2="link3" />
    <exclude body1="base" body2="link1" />
  </contact>
  <equality>
    <joint joint1="level" joint2="lift" polycoef="0.1 -1 0 0 0" />
  </equality>
  <actuator>
    <motor name="turn" joint="turn" ctrlrange="-40 40" />
    <motor name="lift" joint="lift" ctrlrange="-40 40" />
    <motor name="slide" joint="slide" ctrlrange="-100 100" />
  </actuator>
  <keyframe>
    <key name="home" qpos="0 0.17453292519943295 0.1 -0.07453292519943294" />
    <key name="out" qpos="0.3 -0.1 0.2 0.2" />
  </keyframe>
</mujoco>
