// A cylinder of diameter 1 in rings of curved quadrilaterals. To remake the mesh: gmsh -2 shedding.geo
Point(1) = {0, 0, 0};
Point(2) = {0.5, 0, 0};
Point(3) = {-0.5, 0, 0};
Point(4) = {100, 0, 0};
Point(5) = {-100, 0, 0};
Circle(1) = {2, 1, 3};
Circle(2) = {3, 1, 2};
Circle(3) = {4, 1, 5};
Circle(4) = {5, 1, 4};
Line(5) = {2, 4};
Line(6) = {3, 5};
Curve Loop(1) = {5, 3, -6, -1};
Curve Loop(2) = {6, 4, -5, -2};
Plane Surface(1) = {1};
Plane Surface(2) = {2};
Physical Curve("cylinder") = {1, 2};
Physical Curve("far") = {3, 4};
Physical Surface("fluid") = {1, 2};

// The rings widen outwards, and the spokes crowd into the wake.
Transfinite Curve{1, 2} = 12;
Transfinite Curve{3, -4} = 12 Using Progression 1.13;
Transfinite Curve{5, 6} = 23 Using Progression 1.26;
Transfinite Surface{1, 2};
Recombine Surface{1, 2};
Mesh.ElementOrder = 2;
