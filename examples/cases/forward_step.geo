// Woodward and Colella's wind tunnel with a step. To remake the mesh: gmsh -2 forward_step.geo
// For a finer one, add -setnumber size 0.0125 -o fine.msh
DefineConstant[size = 0.04];

Point(1) = {0, 0, 0, size};
Point(2) = {0.6, 0, 0, size};
Point(3) = {0.6, 0.2, 0, 0.7 * size};  // The corner's error runs along the step as a layer, so keep it thin.
Point(4) = {3, 0.2, 0, 1.5 * size};
Point(5) = {3, 1, 0, 1.5 * size};
Point(6) = {0, 1, 0, size};
For i In {1 : 6}
  Line(i) = {i, i % 6 + 1};
EndFor
Curve Loop(1) = {1 : 6};
Plane Surface(1) = {1};

Physical Curve("inflow") = {6};
Physical Curve("outflow") = {4};
Physical Curve("walls") = {1, 2, 3, 5};
Physical Surface("gas") = {1};
