"""The compiled sum over the rays of each cluster."""

import numba
import numpy as np
from jaxtyping import Float


@numba.njit(cache=True, fastmath=True, nogil=True)
def sum_rays(
    responses: Float[np.ndarray, "cluster azimuth zenith 2 antenna"],
    arrivals: Float[np.ndarray, "cluster azimuth zenith 3"],
    doppler_hz: Float[np.ndarray, "sample 3"],
    times_s: Float[np.ndarray, " time"],
    uniforms: Float[np.ndarray, "sample cluster 4 ray"],
    has_direct: bool,
) -> Float[np.ndarray, "sample antenna time cluster 2"]:
    """Each cluster's gain. Per ray, three uniforms couple its angles and one gives its phase."""
    num_samples, num_clusters, _, num_rays = uniforms.shape
    num_antennas, num_times = responses.shape[-1], len(times_s)
    gains = np.empty((num_samples, num_antennas, num_times, num_clusters, 2), np.float32)
    order = np.empty((3, num_rays), np.int64)
    real, imaginary = np.empty((2, num_times, num_antennas), np.float32)
    for sample in range(num_samples):
        for cluster in range(num_clusters):
            for angle in range(3):
                for ray in range(num_rays):  # Fisher and Yates's shuffle, inside out
                    other = min(int(uniforms[sample, cluster, angle, ray] * (ray + 1)), ray)
                    order[angle, ray] = order[angle, other]
                    order[angle, other] = ray
            real[:] = 0
            imaginary[:] = 0
            for ray in range(1 if has_direct and cluster == 0 else num_rays):
                zenith, shift_hz = order[0, ray], np.float32(0)
                for axis in range(3):
                    arrival = arrivals[cluster, order[1, ray], order[2, ray], axis]
                    shift_hz += arrival * doppler_hz[sample, axis]
                for time in range(num_times):
                    turns = uniforms[sample, cluster, 3, ray] + shift_hz * times_s[time]
                    phase = np.float32(2 * np.pi) * turns
                    cosine, sine = np.cos(phase), np.sin(phase)
                    for antenna in range(num_antennas):
                        a = responses[cluster, ray, zenith, 0, antenna]
                        b = responses[cluster, ray, zenith, 1, antenna]
                        real[time, antenna] += a * cosine - b * sine
                        imaginary[time, antenna] += a * sine + b * cosine
            for time in range(num_times):
                for antenna in range(num_antennas):
                    gains[sample, antenna, time, cluster, 0] = real[time, antenna]
                    gains[sample, antenna, time, cluster, 1] = imaginary[time, antenna]
    return gains
