"""The markers' web app. Only `fitgrade review` imports it, and the packages that it needs."""
