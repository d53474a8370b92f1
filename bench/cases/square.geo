// gmsh -2 square.geo
SetFactory("OpenCASCADE");
Rectangle(1) = {-1, -1, 0, 2, 2};
Mesh.MeshSizeMin = 0.25;
Mesh.MeshSizeMax = 0.25;
Physical Curve("wall") = {1:4};
Physical Surface("cavity") = {1};
