"""A robot among people: following them live, and planning a way through.

Points and velocities in the plane are complex numbers, x + iy, except in the public interface.
The plain way is the route to the goal that heeds only the walls and groups who stand talking.
A plan is made of legs of 0.4 s. In each, the robot wishes for one velocity, which its drive follows
as far as its limits allow. A manoeuvre says how those wishes depart from the plain way.
"""
