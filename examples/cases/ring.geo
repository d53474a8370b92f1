// The ring between the radii 1 and 4, with curved elements. To remake the mesh: gmsh -2 ring.geo
SetFactory("OpenCASCADE");
Circle(1) = {0, 0, 0, 1};
Circle(2) = {0, 0, 0, 4};
Curve Loop(1) = {2};
Curve Loop(2) = {1};
Plane Surface(1) = {1, 2};
Physical Curve("disk") = {1};
Physical Curve("outer") = {2};
Physical Surface("air") = {1};
Mesh.MeshSizeFromCurvature = 12;
Mesh.MeshSizeMax = 0.8;
Mesh.ElementOrder = 4;
