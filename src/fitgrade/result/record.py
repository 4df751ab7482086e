from fitgrade.record import *  # noqa
