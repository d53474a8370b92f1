// A glass rod in air, with curved elements. To remake the mesh: gmsh -2 lens.geo
SetFactory("OpenCASCADE");
Rectangle(1) = {-1.8, -1.3, 0, 3.6, 2.6};
Disk(2) = {0, 0, 0, 0.55};
BooleanFragments{Surface{1, 2}; Delete;}{}

Physical Surface("glass") = {2};
Physical Surface("air") = {3};
Physical Curve("rim") = CombinedBoundary{Surface{:};};

Mesh.MeshSizeMax = 0.2;
Mesh.MinimumCirclePoints = 26;
Mesh.ElementOrder = 2;
