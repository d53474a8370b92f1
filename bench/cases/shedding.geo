// A cylinder of diameter 1 in a thin boundary layer, whose first cell is 0.002 high.

rings = 8;
Point(1) = {0, 0, 0};

// Every circle is a curve of its own, so that Gmsh bends both sides of each flat element.
For i In {0:rings + 1}
  radius = i > rings ? 40 : 0.5 + 0.002 * (2^i - 1);
  Point(100 + i) = {radius, 0, 0};
  Point(200 + i) = {-radius, 0, 0};
  Circle(100 + i) = {100 + i, 1, 200 + i};
  Circle(200 + i) = {200 + i, 1, 100 + i};
EndFor
For i In {0:rings}
  Line(300 + i) = {100 + i, 101 + i};
  Line(400 + i) = {200 + i, 201 + i};
  Curve Loop(100 + i) = {300 + i, 101 + i, -(400 + i), -(100 + i)};
  Curve Loop(200 + i) = {400 + i, 201 + i, -(300 + i), -(200 + i)};
  Plane Surface(100 + i) = {100 + i};
  Plane Surface(200 + i) = {200 + i};
EndFor
Transfinite Curve{100:100 + rings, 200:200 + rings} = 11;
Transfinite Curve{300:299 + rings, 400:399 + rings} = 2;
Transfinite Surface{100:99 + rings, 200:199 + rings};
Recombine Surface{100:99 + rings, 200:199 + rings};

Physical Curve("cylinder") = {100, 200};
Physical Curve("far") = {101 + rings, 201 + rings};
Physical Surface("fluid") = {100:100 + rings, 200:200 + rings};

// The triangles grow with the distance, and more slowly along the wake.
Field[1] = MathEval;
Field[1].F = "0.1 + 0.5 * Sqrt(x^2 + y^2) - 0.15 * (Abs(x) + x)";
Background Field = 1;
Mesh.MeshSizeExtendFromBoundary = 0;
Mesh.ElementOrder = 3;
