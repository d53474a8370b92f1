// A disk of radius 1, with curved elements. To remake the mesh: gmsh -2 disk.geo
SetFactory("OpenCASCADE");
Disk(1) = {0, 0, 0, 1};
Physical Curve("rim") = {1};
Physical Surface("inside") = {1};
Mesh.MeshSizeMin = 0.35;
Mesh.MeshSizeMax = 0.35;
Mesh.ElementOrder = 4;
