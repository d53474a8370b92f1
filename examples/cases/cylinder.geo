// A cylinder of diameter 1 in a stream, with curved elements. To remake the mesh: gmsh -2 cylinder.geo
SetFactory("OpenCASCADE");
Rectangle(1) = {-5, -5, 0, 20, 10};
Disk(2) = {0, 0, 0, 0.5};
BooleanDifference(3) = {Surface{1}; Delete;}{Surface{2}; Delete;};

wall() = Curve In BoundingBox{-1, -1, -1, 1, 1, 1};
outlet() = Curve In BoundingBox{14, -6, -1, 16, 6, 1};
far() = Curve{:};
far() -= {wall(), outlet()};
Physical Curve("cylinder") = wall();
Physical Curve("outlet") = outlet();
Physical Curve("far") = far();
Physical Surface("fluid") = {3};

// Fine at the wall, and not much coarser along the wake.
Field[1] = MathEval;
Field[1].F = "Min(0.08 + 0.4 * Sqrt(x^2 + y^2), 0.7 + 0.02 * x + 0.1 * y^2 + (Abs(x) - x) / 4)";
Background Field = 1;
Mesh.MeshSizeMax = 2;
Mesh.MeshSizeExtendFromBoundary = 0;
Mesh.ElementOrder = 3;
