"""The Ray Serve application: five stage deployments and the gateway."""
