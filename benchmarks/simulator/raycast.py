"""Compiled kernels: cast a coarse grid of rays, fill between them, refine the edges, blur.

Colours are packed 21 bits a channel into one integer, so one multiply weighs all three.
"""

import math

import numpy as np
from numba import njit

_BYTES = 255 | 255 << 21 | 255 << 42
_FACE_LIGHT = np.array([205, 222, 236, 212, 240, 256])
_kernel = njit(cache=True, fastmath=True, error_model="numpy")
_inline = njit(inline="always", fastmath=True, error_model="numpy")


@_inline
def _hit(T, half, row, b, x, y, z):
    """Distance, face, face coordinates and incidence of a camera ray on box b (0 is hollow)."""
    ox, oy, oz = T[row, b, 0, 3], T[row, b, 1, 3], T[row, b, 2, 3]
    dx = T[row, b, 0, 0] * x + T[row, b, 0, 1] * y + T[row, b, 0, 2] * z + 1e-12
    dy = T[row, b, 1, 0] * x + T[row, b, 1, 1] * y + T[row, b, 1, 2] * z + 1e-12
    dz = T[row, b, 2, 0] * x + T[row, b, 2, 1] * y + T[row, b, 2, 2] * z + 1e-12
    ix, iy, iz = 1 / dx, 1 / dy, 1 / dz
    sx, sy, sz = half[b, 0] * abs(ix), half[b, 1] * abs(iy), half[b, 2] * abs(iz)
    leave = min(sx - ox * ix, sy - oy * iy, sz - oz * iz)
    if b == 0:
        t, tx, ty, sign = leave, sx - ox * ix, sy - oy * iy, 1.0
    else:
        tx, ty, sign = -sx - ox * ix, -sy - oy * iy, -1.0
        t = max(tx, ty, -sz - oz * iz)
        if t > leave or t < 0.01:
            return 1e9, 0, 0.0, 0.0, 1.0
    if abs(t - tx) < 1e-9:
        face, u, v, side, cosine = int(sign * dx > 0), oy + t * dy, oz + t * dz, max(half[b, 1], half[b, 2]), dx
    elif abs(t - ty) < 1e-9:
        face, u, v, side, cosine = 2 + int(sign * dy > 0), ox + t * dx, oz + t * dz, max(half[b, 0], half[b, 2]), dy
    else:
        face, u, v, side, cosine = 4 + int(sign * dz > 0), ox + t * dx, oy + t * dy, max(half[b, 0], half[b, 1]), dz
    return t, face, 0.5 + 0.5 * u / side, 0.5 - 0.5 * v / side, t / (2 * side * math.sqrt(abs(cosine) + 0.01))


@_inline
def _level(footprint):
    level = 0
    while footprint > 1.5 and level < 7:
        footprint *= 0.5
        level += 1
    return level


@_inline
def _sample(texels, start, size, u, v, light):
    top = (size - 1) * 64 - 1
    iu, iv = min(max(int(u * size * 64 - 31.5), 0), top), min(max(int(v * size * 64 - 31.5), 0), top)
    a, b, at = iu & 63, iv & 63, np.uint64(start + (iv >> 6) * size + (iu >> 6))
    below, one = at + np.uint64(size), np.uint64(1)
    mixed = (texels[at] * (64 - a) + texels[at + one] * a) * (64 - b) + (
        texels[below] * (64 - a) + texels[below + one] * a
    ) * b
    return ((mixed >> 12 & _BYTES) * light) >> 8 & _BYTES


@_kernel
def cast_grid(rays, inside, T, half, cones, surface, found):
    """For the columns `inside` of each grid row: surface = 6 * box + face, found = (u, v, footprint, distance)."""
    found[:, :, 3] = 1e8
    for i in range(rays.shape[0]):
        for b in range(len(half)):
            cx, cy, cz, cosine = cones[b, 0], cones[b, 1], cones[b, 2], cones[b, 3]
            for j in range(inside[i, 0], inside[i, 1]):
                x, y, z = rays[i, j, 0], rays[i, j, 1], rays[i, j, 2]
                if x * cx + y * cy + z * cz < cosine:
                    continue
                t, face, u, v, footprint = _hit(T, half, i, b, x, y, z)
                if t < found[i, j, 3]:
                    surface[i, j] = 6 * b + face
                    found[i, j, 0], found[i, j, 1], found[i, j, 2], found[i, j, 3] = u, v, footprint, t


@_inline
def _mix(grid, i, j, k, a, b):
    return (grid[i, j, k] * (1 - a) + grid[i, j + 1, k] * a) * (1 - b) + (
        grid[i + 1, j, k] * (1 - a) + grid[i + 1, j + 1, k] * a
    ) * b


@_kernel
def shade(rays, tiles, step, pixel_angle, T, half, faces, surface, found, texels, starts, sizes, out):
    """Fill each tile: interpolate inside one face, cast four rays a pixel across an edge."""
    for n in range(len(tiles)):
        i, j = tiles[n, 0], tiles[n, 1]
        corners = (surface[i, j], surface[i, j + 1], surface[i + 1, j], surface[i + 1, j + 1])
        if corners[0] == corners[1] and corners[0] == corners[2] and corners[0] == corners[3]:
            texture, light = faces[corners[0]], _FACE_LIGHT[corners[0] % 6]
            level = _level(found[i, j, 2] * pixel_angle * sizes[texture])
            start, size = starts[texture, level], sizes[texture] >> level
            for r in range(step):
                b = (r + 0.5) / step
                u, v = _mix(found, i, j, 0, 0.0, b), _mix(found, i, j, 1, 0.0, b)
                du, dv = (_mix(found, i, j, 0, 1.0, b) - u) / step, (_mix(found, i, j, 1, 1.0, b) - v) / step
                for c in range(step):
                    out[i * step + r, j * step + c] = _sample(
                        texels, start, size, u + du * (c + 0.5), v + dv * (c + 0.5), light
                    )
            continue
        boxes = (corners[0] // 6, corners[1] // 6, corners[2] // 6, corners[3] // 6, 0)
        for r in range(step):
            for c in range(step):
                total = 0
                for da, db in ((0.375, 0.125), (0.875, 0.375), (0.625, 0.875), (0.125, 0.625)):
                    a, b = (c + da) / step, (r + db) / step
                    x, y, z = _mix(rays, i, j, 0, a, b), _mix(rays, i, j, 1, a, b), _mix(rays, i, j, 2, a, b)
                    nearest, best, bu, bv, spread = 1e8, 0, 0.0, 0.0, 0.0
                    for k in range(5):
                        if (
                            (k > 0 and boxes[k] == boxes[0])
                            or (k > 1 and boxes[k] == boxes[k - 1])
                            or (k == 4 and nearest < 1e8)
                        ):
                            continue
                        t, face, u, v, footprint = _hit(T, half, i, boxes[k], x, y, z)
                        if t < nearest:
                            nearest, best, bu, bv, spread = t, 6 * boxes[k] + face, u, v, footprint
                    texture = faces[best]
                    level = _level(spread * pixel_angle * sizes[texture])
                    total += _sample(
                        texels, starts[texture, level], sizes[texture] >> level, bu, bv, _FACE_LIGHT[best % 6]
                    )
                out[i * step + r, j * step + c] = total >> 2 & _BYTES


@_inline
def _project(x, y, z, focal, k):
    r = math.sqrt(x * x + y * y) + 1e-12
    theta = math.atan2(r, z)
    s = theta * theta
    scale = focal * theta * (1 + s * (k[0] + s * (k[1] + s * (k[2] + s * k[3])))) / r
    return x * scale, y * scale


@_kernel
def blur(sharp, rays, grid, tiles, step, surface, found, drift, focal, k, gain, out):
    """Smear each tile along its motion during the exposure, and unpack it to RGB."""
    height, width = sharp.shape
    offsets, flat = np.zeros(24, np.int64), sharp.ravel()
    for n in range(len(tiles)):
        i, j = tiles[n, 0], tiles[n, 1]
        D, t = drift[surface[i, j] // 6], found[i, j, 3]
        x, y, z = rays[i, j, 0] * t, rays[i, j, 1] * t, rays[i, j, 2] * t
        px, py = _project(
            D[0, 0] * x + D[0, 1] * y + D[0, 2] * z + D[0, 3],
            D[1, 0] * x + D[1, 1] * y + D[1, 2] * z + D[1, 3],
            D[2, 0] * x + D[2, 1] * y + D[2, 2] * z + D[2, 3],
            focal,
            k,
        )
        fx, fy = px - grid[i, j, 0], py - grid[i, j, 1]
        taps = min(int(math.sqrt(fx * fx + fy * fy) / 2 + 0.4) * 2 + 1, 23)
        for s in range(taps):
            along = (s - taps // 2) / taps
            offsets[s] = round(fy * along) * width + round(fx * along)
        weight = gain[i, j] / taps
        for r in range(i * step, (i + 1) * step):
            for c in range(j * step, (j + 1) * step):
                total = 0
                for s in range(taps):
                    total += flat[min(max(r * width + c + offsets[s], 0), height * width - 1)]
                for channel in range(3):
                    out[r, c, channel] = min((total >> 21 * channel & 0x1FFFFF) * weight, 255.0)
