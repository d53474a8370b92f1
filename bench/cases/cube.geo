// The unit cube, in about as many unstructured tetrahedra as a box of `cells` cubes a side has.
DefineConstant[cells = 16];
SetFactory("OpenCASCADE");
Box(1) = {0, 0, 0, 1, 1, 1};
Mesh.MeshSizeMin = 0.915 / cells;
Mesh.MeshSizeMax = 0.915 / cells;
Physical Surface("wall") = {1:6};
Physical Volume("cavity") = {1};
