// Short names for the properties that only the runtime sees. This comes before its other files.

// #define allocate a1
// #define compile c1
// #define copyImage c2
// #define fault f2
// #define free f1
// #define group g1
// #define handle h1
// #define launch l1
// #define limit l2
// #define memories m1
// #define parameters p1
// #define pipeline p2
// #define place p3
// #define present p4
// #define release r1
// #define rewrap r2
// #define samplers s1
// #define side s2
// #define uniform u1
// #define used u2
// #define users u3
// #define write w1
