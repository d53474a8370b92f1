// A disk of air with a ring of pillars in it. To remake the mesh: gmsh -2 pulse.geo
SetFactory("OpenCASCADE");
pillars = 7;

Disk(1) = {0, 0, 0, 1};
For i In {1 : pillars}
  angle = 2 * Pi * (i - 1) / pillars;
  Disk(1 + i) = {0.45 * Cos(angle), 0.45 * Sin(angle), 0, 0.085};
EndFor
BooleanDifference(100) = {Surface{1}; Delete;}{Surface{2 : 1 + pillars}; Delete;};

inner() = Curve In BoundingBox{-0.6, -0.6, -1, 0.6, 0.6, 1};
outer() = Curve{:};
outer() -= inner();
Physical Curve("pillars") = inner();
Physical Curve("open") = outer();
Physical Surface("air") = {100};

Mesh.MeshSizeMax = 0.08;
Mesh.MinimumCirclePoints = 14;
Mesh.MeshSizeExtendFromBoundary = 0;
