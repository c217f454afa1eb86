"""A model: fitting one to images, storing it, and labelling an image with it."""
