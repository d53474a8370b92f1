// A cylinder of diameter 1 in a layer of curved quadrilaterals, with triangles around them.
// To remake the mesh: gmsh -2 boundary_layer.geo
radius[] = {0.5, 1.1, 100};

// Each circle is two arcs, from the back to the front and on to the back.
Point(1) = {0, 0, 0};
For i In {0:2}
  Point(10 + i) = {radius[i], 0, 0};
  Point(20 + i) = {-radius[i], 0, 0};
  Circle(10 + i) = {10 + i, 1, 20 + i};
  Circle(20 + i) = {20 + i, 1, 10 + i};
EndFor
Line(1) = {10, 11};
Line(2) = {20, 21};
Line(3) = {11, 12};
Line(4) = {21, 22};

// The layer has 16 elements around the cylinder and 3 across, which grow outwards.
Curve Loop(1) = {1, 11, -2, -10};
Curve Loop(2) = {2, 21, -1, -20};
Curve Loop(3) = {3, 12, -4, -11};
Curve Loop(4) = {4, 22, -3, -21};
For i In {1:4}
  Plane Surface(i) = {i};
EndFor
Transfinite Curve{10, 11, 20, 21} = 9;
Transfinite Curve{1, 2} = 4 Using Progression 1.4;
Transfinite Surface{1, 2};
Recombine Surface{1, 2};

Physical Curve("cylinder") = {10, 20};
Physical Curve("far") = {12, 22};
Physical Surface("fluid") = {1:4};

// The triangles grow with the distance, and more slowly along the wake.
Field[1] = MathEval;
Field[1].F = "0.1 + 0.6 * Sqrt(x^2 + y^2) - 0.15 * (Abs(x) + x)";
Background Field = 1;
Mesh.MeshSizeExtendFromBoundary = 0;
Mesh.ElementOrder = 3;
