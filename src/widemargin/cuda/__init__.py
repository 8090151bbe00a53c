"""The kernel seam and SMO on an NVIDIA GPU. Only `availability` imports without the extra."""
