"""What students do not get: a rubric would give the answer away."""

from test_3_tools import interpretation

interpretation.award(2, "Compares the 150 euros with the test RMSE, and finds it an ordinary miss.")
interpretation.award(1, "Notes from the residual plot that larger homes are predicted less well.")
interpretation.award(1, "Names something that the model leaves out, such as the district.")
interpretation.award(1, "Concludes that the model cannot show overcharging.")
