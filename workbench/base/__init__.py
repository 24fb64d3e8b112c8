"""What every other package needs: registries, settings, and files written safely."""
