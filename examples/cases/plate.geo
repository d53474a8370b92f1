// A round plate with two holes, with curved elements. To remake the mesh: gmsh -2 plate.geo
SetFactory("OpenCASCADE");
Disk(1) = {0, 0, 0, 1};
Disk(2) = {-0.4, 0.15, 0, 0.2};
Disk(3) = {0.45, -0.2, 0, 0.25};
BooleanDifference(4) = {Surface{1}; Delete;}{Surface{2, 3}; Delete;};

left() = Curve In BoundingBox{-0.7, -0.1, -1, -0.1, 0.4, 1};
right() = Curve In BoundingBox{0.1, -0.5, -1, 0.8, 0.1, 1};
rim() = Curve{:};
rim() -= {left(), right()};
Physical Curve("left") = left();
Physical Curve("right") = right();
Physical Curve("rim") = rim();
Physical Surface("plate") = {4};

Mesh.MeshSizeMax = 0.25;
Mesh.MinimumCirclePoints = 9;
Mesh.ElementOrder = 3;
