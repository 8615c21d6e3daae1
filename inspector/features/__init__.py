"""VGG backbones and the engines that run them."""
