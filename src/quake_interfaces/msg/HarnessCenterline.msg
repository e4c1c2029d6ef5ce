# The measured centerline of the harness, from one end to the other, in the header's frame.
std_msgs/Header header

float64[] arc_m          # distance along the harness
float64[] x_m
float64[] y_m
float64[] z_m
float64[] sigma_m        # standard deviation of each point, across the harness
float64[] curvature_1_m
float64[] twist_rad      # from the first point; NaN where there are no stripes
